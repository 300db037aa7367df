import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.eventtime.BoundedOutOfOrdernessWatermarks;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/**
 * Asks Flink's window operator which events each firing holds, and which events are late.
 *
 * <pre>
 * java Windows QUESTIONS ANSWERS      both are lines of words, with times in milliseconds
 *
 * questions:  job NUMBER TYPE SIZE SLIDE GAP OFFSET LATENESS DELAY, then its events, then a blank line
 *             event INDEX TIME KEY MOVES_WATERMARK PASSES_WHERE
 * answers:    NUMBER firing START END INDEX...
 *             NUMBER late INDEX WATERMARK
 * </pre>
 */
public class Windows {
    /** Flink runs in this process, so its tasks can hand their answers over directly. */
    private static final Queue<String> ANSWERS = new ConcurrentLinkedQueue<>();

    private static final OutputTag<Event> LATE = new OutputTag<>("late", Types.POJO(Event.class));

    public static class Event implements Serializable {
        public int index, key;
        public long time;
        public boolean movesWatermark, passesWhere;
    }

    public static void main(String[] arguments) throws Exception {
        var configuration = new Configuration();
        configuration.setString("rest.bind-address", "127.0.0.1");
        configuration.setString("jobmanager.bind-host", "127.0.0.1");
        // On a busy machine, hundreds of tasks starve the heartbeat.
        configuration.setString("heartbeat.timeout", "1h");
        configuration.setString("pekko.ask.timeout", "1h");
        configuration.setString("taskmanager.memory.network.min", "256mb");
        configuration.setString("taskmanager.memory.network.max", "256mb");
        var environment = StreamExecutionEnvironment.createLocalEnvironment(1, configuration);
        for (String job : Files.readString(Path.of(arguments[0])).split("\n\n"))
            addJob(environment, job.lines().map(line -> line.split(" ")).toList());
        environment.execute();
        Files.write(Path.of(arguments[1]), ANSWERS);
    }

    /** Each job is a separate branch of one Flink job, so that Flink starts only once. */
    private static void addJob(StreamExecutionEnvironment environment, List<String[]> lines) {
        String[] job = lines.get(0);
        String number = job[1];
        Duration delay = duration(job[8]);
        var firings = environment
                .fromData(lines.stream().skip(1).map(Windows::event).toList())
                .assignTimestampsAndWatermarks(WatermarkStrategy
                        .<Event>forGenerator(context -> new AfterEachEvent(delay))
                        .withTimestampAssigner((event, previous) -> event.time))
                .filter(event -> event.passesWhere)
                .keyBy(event -> event.key, Types.INT)
                .window(assigner(job))
                .allowedLateness(duration(job[7]))
                .sideOutputLateData(LATE)
                .process(new ReportFiring(number));
        firings.getSideOutput(LATE).process(new ReportLate(number));
    }

    private static Duration duration(String milliseconds) {
        return Duration.ofMillis(Long.parseLong(milliseconds));
    }

    private static Event event(String[] words) {
        var event = new Event();
        event.index = Integer.parseInt(words[1]);
        event.time = Long.parseLong(words[2]);
        event.key = Integer.parseInt(words[3]);
        event.movesWatermark = Boolean.parseBoolean(words[4]);
        event.passesWhere = Boolean.parseBoolean(words[5]);
        return event;
    }

    private static WindowAssigner<Object, TimeWindow> assigner(String[] job) {
        Duration size = duration(job[3]), slide = duration(job[4]), gap = duration(job[5]), offset = duration(job[6]);
        return switch (job[2]) {
            case "tumbling" -> TumblingEventTimeWindows.of(size, offset);
            case "sliding" -> SlidingEventTimeWindows.of(size, slide, offset);
            case "session" -> EventTimeSessionWindows.withGap(gap);
            default -> throw new IllegalArgumentException("no such window type: " + job[2]);
        };
    }

    /** Flink's bounded watermark, emitted after each event rather than by the clock. */
    private static class AfterEachEvent implements WatermarkGenerator<Event> {
        private final WatermarkGenerator<Event> bounded;

        AfterEachEvent(Duration delay) {
            bounded = new BoundedOutOfOrdernessWatermarks<>(delay);
        }

        @Override
        public void onEvent(Event event, long time, WatermarkOutput output) {
            if (event.movesWatermark) {
                bounded.onEvent(event, time, output);
                bounded.onPeriodicEmit(output);
            }
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput output) {}
    }

    private static class ReportFiring extends ProcessWindowFunction<Event, Integer, Integer, TimeWindow> {
        private final String job;

        ReportFiring(String job) {
            this.job = job;
        }

        @Override
        public void process(Integer key, Context context, Iterable<Event> events, Collector<Integer> unused) {
            List<String> indexes = new ArrayList<>();
            events.forEach(event -> indexes.add(Integer.toString(event.index)));
            TimeWindow window = context.window();
            ANSWERS.add(job + " firing " + window.getStart() + " " + window.getEnd() + " " + String.join(" ", indexes));
        }
    }

    private static class ReportLate extends ProcessFunction<Event, Integer> {
        private final String job;

        ReportLate(String job) {
            this.job = job;
        }

        @Override
        public void processElement(Event event, Context context, Collector<Integer> unused) {
            ANSWERS.add(job + " late " + event.index + " " + context.timerService().currentWatermark());
        }
    }
}
