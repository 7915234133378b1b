package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.countersign.Conversation;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/** A panel's core, page, editor and tab, each noting what it is told. JSON is written with single quotes. */
final class Surroundings implements Editor, Tab, Page {
    private static final String END = "end";

    final Notes toCore = new Notes();
    final Notes toPage = new Notes();
    final Notes toEditor = new Notes();
    final Notes toTab = new Notes();
    final Notes labels = new Notes();
    volatile List<Path> unsaved = List.of();
    volatile Function<List<Path>, CompletionStage<?>> saving = files -> CompletableFuture.completedFuture(null);
    volatile CompletionStage<?> disk = CompletableFuture.completedFuture(null);
    volatile Diff diff;

    private final BlockingQueue<String> fromCore = new LinkedBlockingQueue<>();
    private final CompletableFuture<Consumer<String>> post = new CompletableFuture<>();

    final Conversation core = new Conversation() {
        @Override
        public void send(String message) {
            toCore.add(message);
        }

        @Override
        public Optional<String> receive(Duration timeout) {
            String line = take(fromCore, timeout);
            if (END.equals(line)) {
                fromCore.add(END);
                throw new IllegalStateException("The conversation has ended.");
            }
            return Optional.ofNullable(line);
        }

        @Override
        public void close() {
            toCore.add("closed");
            coreStops();
        }
    };

    static final class Notes {
        private final BlockingQueue<String> notes = new LinkedBlockingQueue<>();

        void add(String note) {
            notes.add(note.replace('"', '\'').replace("{'v':1,", "{"));
        }

        void expect(String... expected) {
            for (String note : expected) {
                assertEquals(note, take(notes, Duration.ofMinutes(1)));
            }
        }

        void skipTo(String expected) {
            for (String note = ""; !expected.equals(note); ) {
                note = Optional.ofNullable(take(notes, Duration.ofMinutes(1))).orElseThrow();
            }
        }
    }

    private static String take(BlockingQueue<String> queue, Duration timeout) {
        try {
            return queue.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException interrupted) {
            throw new AssertionError(interrupted);
        }
    }

    void coreSays(String json) {
        fromCore.add(json.replace('\'', '"'));
    }

    void coreStops() {
        fromCore.add(END);
    }

    void pageSays(String json) {
        post.join().accept(json.replace('\'', '"'));
    }

    @Override
    public void open(Location at) {
        toEditor.add("open " + at.path() + ":" + at.line() + ":" + at.column() + "-" + at.endLine());
    }

    @Override
    public void browse(String url) {
        throw new UnsupportedOperationException("This editor has no browser.");
    }

    @Override
    public List<Path> unsaved() {
        return unsaved;
    }

    @Override
    public CompletionStage<?> save(List<Path> files) {
        return saving.apply(files);
    }

    @Override
    public CompletionStage<?> written() {
        return disk;
    }

    @Override
    public CompletionStage<Optional<List<Problem>>> problems(Path file) {
        return CompletableFuture.completedFuture(switch (file.getFileName().toString()) {
            case "open.rs" -> Optional.of(List.of(new Problem(3, true, "No x."), new Problem(4, false, "Unused.")));
            case "closed.rs" -> Optional.empty();
            default -> throw new NoSuchMethodError("This editor has no analysis.");
        });
    }

    @Override
    public CompletionStage<List<Definition>> definitions(List<String> names) {
        return CompletableFuture.failedFuture(new IllegalStateException("This editor has no index."));
    }

    @Override
    public void label(String text) {
        labels.add(text);
    }

    @Override
    public void refresh(List<Path> files) {
        toEditor.add("refresh " + files);
    }

    @Override
    public Diff.View showDiff(Diff shown) {
        diff = shown;
        toEditor.add("diff " + shown.before() + " > " + shown.text());
        return new Diff.View() {
            @Override
            public void setText(String text) {
                toEditor.add("diff shows " + text);
            }

            @Override
            public void close() {
                toEditor.add("diff closed");
            }
        };
    }

    @Override
    public void title(String title) {
        toTab.add("title " + title);
    }

    @Override
    public void waiting(List<String> cards) {
        toTab.add("waiting " + cards);
    }

    @Override
    public void turnEnded(Optional<String> failure) {
        toTab.add(failure.map(cause -> "failed " + cause).orElse("finished"));
    }

    @Override
    public void pageAnswers(boolean answers) {
        toTab.add("answers " + answers);
    }

    @Override
    public void newConversation() {
        toTab.add("new");
    }

    @Override
    public void fork(Fork fork) {
        toTab.add("fork " + fork.session() + " " + fork.before());
    }

    @Override
    public void ended(String reason) {
        toTab.add("ended " + reason);
    }

    @Override
    public void show(Consumer<String> poster, Consumer<String> gone) {
        post.complete(poster);
    }

    @Override
    public void deliver(List<String> lines) {
        lines.forEach(toPage::add);
    }

    @Override
    public void close() {
        toPage.add("closed");
    }
}
