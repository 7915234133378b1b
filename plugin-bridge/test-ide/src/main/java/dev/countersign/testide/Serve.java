package dev.countersign.testide;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.countersign.Conversation;
import dev.countersign.Core;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;

/** As {@code countersign serve}, but through JNI. Its first message says that the JVM is up, as an IDE's would be. */
public final class Serve {
    private Serve() {}

    /** Takes the project's folder. */
    public static void main(String[] arguments) {
        Core core = Core.load(System.getenv());
        PrintStream host = new PrintStream(System.out, true, UTF_8);
        host.println("{\"type\":\"opening\"}");
        try (Conversation conversation = core.open(Path.of(arguments[0]))) {
            Thread receiver = new Thread(() -> relay(conversation, host));
            receiver.setDaemon(true);
            receiver.start();
            new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(conversation::send);
        }
    }

    private static void relay(Conversation conversation, PrintStream host) {
        try {
            while (true) {
                conversation.receive(Duration.ofMinutes(1)).ifPresent(host::println);
            }
        } catch (IllegalStateException closed) {
            // Its input has ended.
        }
    }
}
