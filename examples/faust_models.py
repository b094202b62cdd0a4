"""An ordinary Faust agent that keeps a power curve for each turbine in an ordinary table."""

import faust

from streamsmooth import Regression

app = faust.App("windfarm-models", broker="kafka://localhost:9092")
scada = app.topic("scada", key_serializer="raw")
models = app.Table("models", value_type=bytes, partitions=3)  # as many as the source has


@app.agent(scada)
async def learn(readings):
    async for reading in readings:
        turbine = reading["turbine"]
        model = Regression.from_bytes(models[turbine]) if turbine in models else Regression()
        model.partial_fit([reading["wind"]], [reading["power"]])
        models[turbine] = model.to_bytes()
        (power,) = model.predict([8.0])
        print(f"{turbine} {power}")


if __name__ == "__main__":
    app.main()
