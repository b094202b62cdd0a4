"""An ordinary Faust agent that prints each turbine's power at 8 m/s as its curve changes."""

import faust

from streamsmooth import Estimate

# Faust leaves out the events that a crash took back only with this guarantee.
app = faust.App("windfarm-reader", broker="kafka://localhost:9092", processing_guarantee="exactly_once")
curves = app.topic("windfarm.estimates.power_curve", key_serializer="raw", value_serializer="raw")


@app.agent(curves)
async def show(events):
    async for turbine, event in events.items():
        if event:  # a stream that was dropped has none
            (power,) = Estimate.from_json(event).at([8.0])
            print(f"{turbine.decode()} {power}")


if __name__ == "__main__":
    app.main()
