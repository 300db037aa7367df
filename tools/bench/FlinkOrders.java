import java.io.File;
import java.time.Duration;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.serialization.SimpleStringEncoder;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonParser;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonToken;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.Collector;

/**
 * A workload on Flink, from file to file with an exactly-once checkpoint each second. Prints the job's
 * milliseconds, which leave out the start of the JVM and of the cluster. The arguments are the
 * components of {@link Plan}, in order.
 */
public final class FlinkOrders {
    private static final Duration DELAY = Duration.ofSeconds(3);

    /** For a session, {@code size} is the gap. */
    record Plan(String api, String backend, int parallelism, File input, File directory, String key, String window,
                Duration size, Duration slide) {
        static Plan parse(String[] words) {
            return new Plan(words[0], words[1], Integer.parseInt(words[2]), new File(words[3]), new File(words[4]),
                            words[5], words[6], Duration.ofMillis(Long.parseLong(words[7])),
                            Duration.ofMillis(Long.parseLong(words[8])));
        }

        String uri(String name) {
            return new File(directory, name).toURI().toString();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Plan plan = Plan.parse(arguments);
        Configuration settings = Configuration.fromMap(Map.of(
            "execution.checkpointing.dir", plan.uri("checkpoints"),
            "execution.checkpointing.incremental", "true",
            "execution.checkpointing.interval", "1 s",
            "pipeline.object-reuse", "true",
            "state.backend.type", plan.backend(),
            "taskmanager.memory.managed.size", "1 gb"));
        var flink = StreamExecutionEnvironment.createLocalEnvironment(plan.parallelism(), settings);
        System.out.println((plan.api().equals("sql") ? runSql(flink, plan) : runDataStream(flink, plan)).getNetRuntime());
        System.exit(0);
    }

    private static JobExecutionResult runDataStream(StreamExecutionEnvironment flink, Plan plan) throws Exception {
        WindowAssigner<Object, TimeWindow> assigner = switch (plan.window()) {
            case "session" -> EventTimeSessionWindows.withGap(plan.size());
            case "sliding" -> SlidingEventTimeWindows.of(plan.size(), plan.slide());
            default -> TumblingEventTimeWindows.of(plan.size());
        };
        var file = FileSource.forRecordStreamFormat(new TextLineInputFormat(), Path.fromLocalFile(plan.input()));
        var watermarks =
            WatermarkStrategy.<Order>forBoundedOutOfOrderness(DELAY).withTimestampAssigner((order, unused) -> order.f2);

        // One file is read in order by one task, so these stay chained to it.
        DataStream<String> lines = flink.fromSource(file.build(), WatermarkStrategy.noWatermarks(), "file").setParallelism(1);
        DataStream<Order> orders = lines.map(new Reader(plan.key())).setParallelism(1)
            .assignTimestampsAndWatermarks(watermarks).setParallelism(1);
        DataStream<String> rows =
            orders.keyBy(order -> order.f0, Types.LONG).window(assigner).aggregate(new Adder(), new Printer(plan.key()));
        rows.sinkTo(FileSink.forRowFormat(new Path(plan.uri("out")), new SimpleStringEncoder<String>()).build());
        return flink.execute();
    }

    private static String interval(Duration span) {
        return span.toHours() > 0 ? "INTERVAL '%d' HOUR".formatted(span.toHours())
                                  : "INTERVAL '%s' SECOND".formatted(span.toMillis() / 1000.0);
    }

    private static JobExecutionResult runSql(StreamExecutionEnvironment flink, Plan plan) throws Exception {
        String windows = switch (plan.window()) {
            case "session" -> "SESSION(TABLE orders PARTITION BY %s, DESCRIPTOR(moment), %s)"
                .formatted(plan.key(), interval(plan.size()));
            case "sliding" -> "HOP(TABLE orders, DESCRIPTOR(moment), %s, %s)"
                .formatted(interval(plan.slide()), interval(plan.size()));
            default -> "TUMBLE(TABLE orders, DESCRIPTOR(moment), %s)".formatted(interval(plan.size()));
        };
        String jsonFile = "WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '%s')";
        StreamTableEnvironment sql = StreamTableEnvironment.create(flink);
        sql.executeSql("""
            CREATE TABLE orders (%s BIGINT, money BIGINT, ts BIGINT, moment AS TO_TIMESTAMP_LTZ(ts, 3),
                                 WATERMARK FOR moment AS moment - %s) %s
            """.formatted(plan.key(), interval(DELAY), jsonFile.formatted(plan.input().toURI())));
        sql.executeSql("""
            CREATE TABLE results (window_start TIMESTAMP(3), window_end TIMESTAMP(3), %s BIGINT, total BIGINT,
                                  orders BIGINT) %s
            """.formatted(plan.key(), jsonFile.formatted(plan.uri("out"))));
        return sql.executeSql("""
            INSERT INTO results SELECT window_start, window_end, %1$s, SUM(money), COUNT(*)
            FROM TABLE(%2$s) GROUP BY window_start, window_end, %1$s
            """.formatted(plan.key(), windows)).getJobClient().get().getJobExecutionResult().get();
    }

    /** (key, money, time). Flink serializes tuples faster than objects with named fields. */
    public static final class Order extends Tuple3<Long, Long, Long> {}

    /** Picks three members out of Jackson's token stream. */
    record Reader(String key) implements MapFunction<String, Order> {
        private static final JsonFactory JACKSON = new JsonFactory();

        @Override
        public Order map(String line) throws Exception {
            Order order = new Order();
            try (JsonParser tokens = JACKSON.createParser(line)) {
                for (JsonToken token = tokens.nextToken(); token != null; token = tokens.nextToken()) {
                    if (token != JsonToken.VALUE_NUMBER_INT) {
                        continue;
                    }
                    String name = tokens.currentName();
                    if (name.equals("ts")) {
                        order.f2 = tokens.getLongValue();
                    } else if (name.equals("money")) {
                        order.f1 = tokens.getLongValue();
                    } else if (name.equals(key)) {
                        order.f0 = tokens.getLongValue();
                    }
                }
            }
            return order;
        }
    }

    /** The accumulator is {total, orders}. */
    record Adder() implements AggregateFunction<Order, long[], long[]> {
        @Override
        public long[] createAccumulator() {
            return new long[] {0, 0};
        }

        @Override
        public long[] add(Order order, long[] sums) {
            sums[0] += order.f1;
            sums[1] += 1;
            return sums;
        }

        @Override
        public long[] merge(long[] sums, long[] more) {
            return new long[] {sums[0] + more[0], sums[1] + more[1]};
        }

        @Override
        public long[] getResult(long[] sums) {
            return sums;
        }
    }

    record Printer(String keyName) implements WindowFunction<long[], String, Long, TimeWindow> {
        @Override
        public void apply(Long key, TimeWindow window, Iterable<long[]> results, Collector<String> rows) {
            for (long[] sums : results) {
                rows.collect("{\"window_start\":" + window.getStart() + ",\"window_end\":" + window.getEnd() + ",\""
                             + keyName + "\":" + key + ",\"total\":" + sums[0] + ",\"orders\":" + sums[1] + "}");
            }
        }
    }
}
