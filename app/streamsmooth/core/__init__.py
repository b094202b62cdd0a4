"""The mathematics, compiled. It works on one stream's flat array, and knows nothing of settings or Kafka."""
