"""Scripts over topics of Avro."""

import json
from decimal import Decimal


def record(name="row", /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": value} for key, value in fields.items()]}


class Scripts:
    """Makes topics, and scripts over them."""

    def __init__(self, work, cluster, registry):
        self.work, self.cluster, self.registry = work, cluster, registry

    def topic(self, *messages):
        """Each is a value, or a key and a value."""
        topic = self.cluster.new_topic()
        self.send(topic, *messages)
        return topic

    def send(self, topic, *messages):
        if any(isinstance(message, tuple) for message in messages):
            for key, value in messages:
                self.cluster.send(topic, [(0, value)], key=key)
        else:
            self.cluster.send(topic, [(0, value) for value in messages])

    def table(self, name, columns, topic, options=None, ends=True):
        options = {
            "connector": "kafka",
            "topic": topic,
            "properties.bootstrap.servers": self.cluster.address,
            "scan.startup.mode": "earliest-offset",
            "scan.bounded.mode": "latest-offset" if ends else None,
            "format": "avro-confluent",
            "avro-confluent.url": self.registry.url,
        } | (options or {})
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items() if value is not None)
        return f"CREATE TABLE {name} ({columns}) WITH ({listed});\n"

    def run(self, text, *flags, **options):
        return self.work.wmstream("run", self.work.write("job.sql", text), *flags, **options)

    def select(self, columns, messages, query="SELECT * FROM t", options=None):
        table = self.table("t", columns, self.topic(*messages), options)
        output = self.run(table + query, "--fresh").stdout
        return [json.loads(line, parse_float=Decimal) for line in output.splitlines()]

    def insert(self, columns, query, options=None, before="", **more):
        topic = self.cluster.new_topic()
        process = self.run(
            f"{before}{self.table('sink', columns, topic, options)}INSERT INTO sink {query}", "--fresh", **more
        )
        return topic, process

    def data(self, topic):
        return [self.registry.datum(message.value()) for message in self.cluster.read(topic)]

    def reasons(self):
        return [row["reason"] for row in self.work.rows("job.state/rejected.jsonl")]

    def keyed(self, **more):
        """The options for a key and a value that are both Avro."""
        options = {"format": None, "avro-confluent.url": None}
        for part in ("key", "value"):
            options |= {f"{part}.format": "avro-confluent", f"{part}.avro-confluent.url": self.registry.url}
        return options | {name.replace("_", "."): value for name, value in more.items()}
