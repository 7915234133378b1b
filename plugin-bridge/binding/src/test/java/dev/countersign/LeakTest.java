package dev.countersign;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class LeakTest {
    private static final int CYCLES = 1000;

    /** In a JVM of its own, which starts no threads of its own accord and whose JNI warnings can be read. */
    @Test
    @EnabledOnOs(value = OS.LINUX, disabledReason = "it counts in /proc")
    void aThousandConversationsLeaveNoThreadDescriptorOrProcess(@TempDir Path home) throws Exception {
        Process jvm = new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xcheck:jni", "-XX:+UseSerialGC", "-XX:-UseDynamicNumberOfCompilerThreads", "-XX:-UseContainerSupport",
                "-Dcountersign.natives=" + System.getProperty("countersign.natives"),
                "-cp", System.getProperty("java.class.path"),
                LeakTest.class.getName(), home.toString()).redirectErrorStream(true).start();
        List<String> output = new String(jvm.getInputStream().readAllBytes(), UTF_8).lines()
                .filter(line -> !line.startsWith("Picked up ")).toList();
        assertEquals(List.of("threads +0, descriptors +0, processes 0"), output);
        assertEquals(0, jvm.waitFor());
    }

    public static void main(String[] arguments) throws Exception {
        Path home = Path.of(arguments[0]);
        Core core = Natives.core(home);
        Path project = Files.createDirectory(home.resolve("project"));
        // The first conversation sets up what lasts for the process, such as the log.
        cycle(core, project, 0);
        int threads = count("task");
        int descriptors = count("fd");
        for (int cycle = 1; cycle <= CYCLES; cycle++) {
            cycle(core, project, cycle);
        }
        System.out.printf("threads %+d, descriptors %+d, processes %d%n", excess("task", threads),
                excess("fd", descriptors), ProcessHandle.current().descendants().count());
    }

    /** Closes at once, after an exchange, or with {@code claude} running. */
    private static void cycle(Core core, Path project, int cycle) throws Exception {
        Path started = project.resolveSibling("started");
        Files.deleteIfExists(started);
        try (Conversation conversation = core.open(project)) {
            if (cycle % 3 != 1) {
                conversation.send(ConversationTest.SYNC);
                ConversationTest.next(conversation, "reset");
            }
            if (cycle % 3 == 0 && !comes(() -> Files.exists(started))) {
                throw new AssertionError("claude did not start");
            }
        }
    }

    /** A thread that was told to end stays in /proc for a moment. What has leaked stays for good. */
    private static int excess(String kind, int before) throws InterruptedException {
        comes(() -> count(kind) <= before);
        return Math.max(0, count(kind) - before);
    }

    private static int count(String kind) {
        return new File("/proc/self", kind).list().length;
    }

    /** Whether the condition holds within a minute. */
    private static boolean comes(BooleanSupplier condition) throws InterruptedException {
        Instant limit = Instant.now().plusSeconds(60);
        while (!condition.getAsBoolean() && Instant.now().isBefore(limit)) {
            Thread.sleep(1);
        }
        return condition.getAsBoolean();
    }
}
