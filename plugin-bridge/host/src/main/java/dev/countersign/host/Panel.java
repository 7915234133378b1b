package dev.countersign.host;

import dev.countersign.Conversation;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One conversation, shown on a page and joined to an editor.
 *
 * <p>No method blocks, so a UI thread may call any. The work is done in order on the panel's own thread, and a second
 * thread waits for the core.
 */
public final class Panel {
    private static final System.Logger LOG = System.getLogger(Panel.class.getName());
    private static final Duration LONG_WAIT = Duration.ofHours(1);
    private static final Duration PING_INTERVAL = Duration.ofSeconds(5);
    private static final int BATCH_CHARACTERS = 1 << 20;

    private final Tab tab;
    private final ExecutorService thread = Executors.newSingleThreadExecutor(task -> daemon("panel", task));
    private final AtomicBoolean closing = new AtomicBoolean();
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private final Pulse pulse;
    private volatile Page page;
    private Conversation conversation;
    private Router router;

    private Panel(Page page, Tab tab, Duration pingInterval) {
        this.page = page;
        this.tab = tab;
        pulse = new Pulse(pingInterval, () -> route(router -> router.toPage(Message.of("ping"))), tab::pageAnswers);
    }

    /** Starts a conversation with {@code core}, which is {@code Core::open}. A failure goes to {@link Tab#ended}. */
    public static Panel open(Function<Path, Conversation> core, Path project, Page page, Editor editor, Tab tab) {
        return open(core, project, page, editor, tab, PING_INTERVAL);
    }

    static Panel open(Function<Path, Conversation> core, Path project, Page page, Editor editor, Tab tab, Duration ping) {
        Panel panel = new Panel(page, tab, ping);
        panel.thread.execute(() -> panel.start(core, project, page, editor));
        return panel;
    }

    /** Closes the page, and shows the same conversation on {@code next}. */
    public void replace(Page next) {
        Page earlier = page;
        page = next;
        guarded(earlier::close);
        pulse.heard();
        step(() -> show(next));
    }

    /** Goes on in a copy of another conversation. */
    public void resume(Fork fork) {
        route(router -> router.resume(fork));
    }

    /** Presses Allow or Refuse on the marked card, under the page's own rules for when it can be pressed. */
    public void answer(boolean allow) {
        route(router -> router.toPage(Message.of("shortcut").with("allow", allow)));
    }

    /** Refuses what is pending and stops the turn. */
    public void stop() {
        route(router -> router.toCore(Message.of("interrupt")));
    }

    /** Adds a file, or some of its lines, to the prompt that is being written. */
    public void mention(Location location) {
        route(router -> router.mention(location));
    }

    /** Adds a console's output to the prompt that is being written. */
    public void quote(String output) {
        route(router -> router.quote(output));
    }

    /** Adds a request to fix these errors, which are on one line of the file, to the prompt that is being written. */
    public void askToFix(Path file, List<Editor.Problem> errors) {
        route(router -> router.askToFix(file, errors));
    }

    /** Reports the open file and its selection, or null if no file is open. */
    public void see(Location location) {
        route(router -> router.see(location));
    }

    public void follow(Theme theme) {
        route(router -> router.follow(theme));
    }

    /** Reports what the user saved, made, moved or removed in the editor, so that it is not taken for the agent's. */
    public void userChanged(List<Path> files) {
        route(router -> router.userChanged(files));
    }

    /** Ends the conversation. The future completes when its processes are gone. */
    public CompletableFuture<Void> close() {
        end(null);
        return closed;
    }

    private void start(Function<Path, Conversation> core, Path project, Page first, Editor editor) {
        if (closing.get()) {
            return;
        }
        try {
            conversation = core.apply(project);
            router = new Router(conversation, ProjectFolder.at(project), editor, tab, () -> page, this::step);
            if (!closing.get()) {
                show(first);
                pulse.start();
                daemon("pump", this::pump).start();
            }
        } catch (RuntimeException | LinkageError failure) {
            end(Router.describe(failure));
        }
    }

    /** A page that has been replaced has no more say. */
    private void show(Page shown) {
        Consumer<String> post = line -> {
            if (shown == page) {
                pulse.heard();
                route(router -> router.fromPage(line));
            }
        };
        Consumer<String> gone = reason -> {
            if (shown == page) {
                end(reason);
            }
        };
        try {
            shown.show(post, gone);
        } catch (IOException | RuntimeException | LinkageError failure) {
            gone.accept(Router.describe(failure));
        }
    }

    private void pump() {
        // One batch at a time, so that a slow page holds the core's messages back instead of piling them up here.
        Semaphore routed = new Semaphore(0);
        closed.thenRun(routed::release);
        try {
            while (!closing.get()) {
                List<String> batch = nextBatch();
                route(router -> {
                    routed.release();
                    batch.forEach(line -> guarded(() -> router.fromCore(line)));
                });
                routed.acquireUninterruptibly();
            }
        } catch (RuntimeException failure) {
            end(Router.describe(failure));
        }
    }

    /** Waits for one message, and takes what else is ready. */
    private List<String> nextBatch() {
        List<String> batch = new ArrayList<>();
        try {
            for (int size = 0; size < BATCH_CHARACTERS; ) {
                Optional<String> line = conversation.receive(batch.isEmpty() ? LONG_WAIT : Duration.ZERO);
                if (line.isEmpty()) {
                    break;
                }
                batch.add(line.get());
                size += line.get().length();
            }
        } catch (IllegalStateException stopped) {
            // The core's last words are still routed; the next call fails again.
            if (batch.isEmpty()) {
                throw stopped;
            }
        }
        return batch;
    }

    private void route(Consumer<Router> task) {
        step(() -> task.accept(router));
    }

    private void step(Runnable task) {
        try {
            thread.execute(() -> {
                if (!closing.get()) {
                    guarded(task);
                    guarded(router::flush);
                }
            });
        } catch (RejectedExecutionException alreadyClosed) {
            // Late events of an editor or a page have nowhere to go.
        }
    }

    /** A fault of the editor must not cost the messages that follow. */
    private static void guarded(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | LinkageError failure) {
            LOG.log(System.Logger.Level.WARNING, "Countersign could not handle a message", failure);
        }
    }

    /** {@code reason} is null when the owner closes the panel. */
    private void end(String reason) {
        if (closing.getAndSet(true)) {
            return;
        }
        pulse.stop();
        guarded(page::close);
        thread.execute(() -> {
            if (conversation != null) {
                guarded(conversation::close);
            }
            if (router != null) {
                guarded(router::close);
            }
            if (reason != null) {
                guarded(() -> tab.ended(reason));
            }
            closed.complete(null);
        });
        thread.shutdown();
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, "Countersign " + name);
        thread.setDaemon(true);
        return thread;
    }
}
