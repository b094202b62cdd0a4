"""All that reaches into Faust's and aiokafka's private parts, which is why both are pinned."""
