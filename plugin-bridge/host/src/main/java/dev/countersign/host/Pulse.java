package dev.countersign.host;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Notices a page that has stopped answering.
 *
 * <p>It counts pings and not time, so that a machine that has slept does not look dead. It does not run on the panel's
 * thread, which a dead page may hold.
 */
final class Pulse {
    private static final int MOST_UNANSWERED = 4;

    private final Duration interval;
    private final Runnable ping;
    private final Consumer<Boolean> answers;
    private int unanswered;
    private boolean stopped;

    Pulse(Duration interval, Runnable ping, Consumer<Boolean> answers) {
        this.interval = interval;
        this.ping = ping;
        this.answers = answers;
    }

    void start() {
        CompletableFuture.delayedExecutor(interval.toMillis(), TimeUnit.MILLISECONDS).execute(this::beat);
    }

    /** Any line from the page is an answer. */
    synchronized void heard() {
        if (unanswered > MOST_UNANSWERED) {
            answers.accept(true);
        }
        unanswered = 0;
    }

    synchronized void stop() {
        stopped = true;
    }

    private synchronized void beat() {
        if (stopped) {
            return;
        }
        if (unanswered++ == MOST_UNANSWERED) {
            answers.accept(false);
        }
        ping.run();
        start();
    }
}
