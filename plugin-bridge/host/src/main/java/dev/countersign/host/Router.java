package dev.countersign.host;

import dev.countersign.Conversation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Takes each message to the core, the page or the editor. It decides nothing, and belongs to the panel's thread. */
final class Router {
    private static final int TITLE_LENGTH = 30;
    private static final int LABEL_LENGTH = 80;
    /** The core's messages that are for the editor alone. */
    private static final Set<String> NOT_FOR_PAGE =
            Set.of("save_request", "refresh", "diagnostics_request", "definitions_request", "fork");

    private final Conversation core;
    private final ProjectFolder folder;
    private final Editor editor;
    private final Tab tab;
    private final Supplier<Page> page;
    private final Cards cards;
    private final Saves saves;
    private final Lookups lookups;
    private final Outcomes outcomes;
    private final List<String> forPage = new ArrayList<>();
    private final List<Runnable> untilConnected = new ArrayList<>();
    private final Set<Long> turnsSeen = new HashSet<>();
    private List<String> announced = List.of();
    private Theme theme;
    /** The open file and its selection; null if there is none. */
    private Location inView;
    private boolean connected;
    private String title = "";

    Router(Conversation core, ProjectFolder folder, Editor editor, Tab tab, Supplier<Page> page, Executor thread) {
        this.core = core;
        this.folder = folder;
        this.editor = editor;
        this.tab = tab;
        this.page = page;
        cards = new Cards(editor, folder, thread, this::toCore, this::toPage);
        saves = new Saves(editor, folder, thread, this::toCore);
        lookups = new Lookups(editor, folder, thread, this::toCore);
        outcomes = new Outcomes(tab);
        toCore(Message.of("attach_editor").with("diagnostics", true).with("definitions", true));
    }

    void fromPage(String line) {
        switch (Message.typeOf(line)) {
            case "new_conversation" -> tab.newConversation();
            case "show_diff" -> {
                Message request = Message.parse(line);
                cards.showDiff(request.text("card"), request.text("text"));
            }
            case "card_draft" -> {
                core.send(line);
                cards.drafted(Message.parse(line));
            }
            case "pong" -> {}
            default -> core.send(line);
        }
    }

    void fromCore(String line) {
        String type = Message.typeOf(line);
        if (!NOT_FOR_PAGE.contains(type)) {
            forPage.add(line);
        }
        switch (type) {
            case "reset" -> reset(Message.parse(line));
            case "state" -> state(Message.parse(line));
            case "error", "turn_end" -> outcomes.heard(Message.parse(line));
            case "user" -> prompted(Message.parse(line));
            case "card" -> cards.opened(Message.parse(line));
            case "card_closed" -> cards.closed(Message.parse(line).text("id"));
            case "fork" -> {
                Message fork = Message.parse(line);
                tab.fork(new Fork(fork.text("session"), fork.text("before")));
            }
            case "open" -> editor.open(location(Message.parse(line)));
            case "open_url" -> editor.browse(Message.parse(line).text("url"));
            case "save_request" -> saves.save(Message.parse(line));
            case "diagnostics_request" -> lookups.diagnostics(Message.parse(line));
            case "definitions_request" -> lookups.definitions(Message.parse(line));
            case "refresh" -> editor.refresh(List.of());
            case "change", "undone" ->
                editor.refresh(Message.parse(line).texts("paths").stream().map(folder::forEditor).toList());
            default -> {}
        }
    }

    void toCore(Message message) {
        core.send(message.line());
    }

    void toPage(Message message) {
        forPage.add(message.line());
    }

    void follow(Theme latest) {
        theme = latest;
        toPage(theme.message());
    }

    void mention(Location location) {
        Message insert = Message.of("insert").with("text", folder.mention(location) + " ");
        onceConnected(() -> toPage(insert));
    }

    void quote(String output) {
        insertBlock(Excerpt.ofOutput(output));
    }

    void askToFix(Path file, List<Editor.Problem> errors) {
        errors.stream().findFirst()
                .ifPresent(first -> insertBlock(Excerpt.ofErrors(folder.mention(new Location(file, first.line(), 0, 0)), errors)));
    }

    /** The user has not typed this, so it goes by the core, which hides the secrets in it. */
    private void insertBlock(String text) {
        onceConnected(() -> toCore(Message.of("quote").with("text", text)));
    }

    /** The fork's prompt goes to the composer, which must be there to take it. */
    void resume(Fork fork) {
        onceConnected(() -> toCore(Message.of("resume").with("session", fork.session()).with("before", fork.before())));
    }

    private void onceConnected(Runnable task) {
        if (connected) {
            task.run();
        } else {
            untilConnected.add(task);
        }
    }

    /** Only a change is passed on, so that what the user has taken off the prompt stays off. */
    void see(Location location) {
        if (!Objects.equals(location, inView)) {
            inView = location;
            toCore(context());
        }
    }

    void userChanged(List<Path> files) {
        saves.userChanged(files);
    }

    /** Ends a step: the page gets its lines in one call, and the tab hears only of cards that still wait. */
    void flush() {
        if (!forPage.isEmpty()) {
            List<String> lines = List.copyOf(forPage);
            forPage.clear();
            page.get().deliver(lines);
        }
        if (!cards.ids().equals(announced)) {
            announced = cards.ids();
            tab.waiting(cards.labels());
        }
    }

    void close() {
        forPage.clear();
        cards.closeAllBut(List.of());
        flush();
    }

    /** A {@code reset} answers a page that has connected. It replaces the composer's text, so inserts wait for it. */
    private void reset(Message reset) {
        cards.closeAllBut(reset.texts("cards"));
        connected = true;
        toPage(Message.of("host").with("diff_viewer", true).with("off_screen", page.get().isOffScreen()));
        if (theme != null) {
            toPage(theme.message());
        }
        untilConnected.forEach(Runnable::run);
        untilConnected.clear();
        if (inView != null) {
            toCore(context());
        }
    }

    private void state(Message state) {
        outcomes.heard(state);
        String now = Label.line(Objects.requireNonNullElse(state.text("title"), ""), TITLE_LENGTH);
        if (!now.equals(title)) {
            title = now;
            tab.title(title);
        }
    }

    private void prompted(Message prompt) {
        outcomes.heard(prompt);
        // A reload brings the earlier prompts again, and a resume those of another day.
        if (turnsSeen.add(prompt.number("turn")) && outcomes.isWorking()) {
            editor.label("Before Claude's turn: " + Label.line(prompt.text("text"), LABEL_LENGTH));
        }
    }

    private Message context() {
        Message context = Message.of("editor_context");
        if (inView != null) {
            context.with("path", folder.forCore(inView.path()).toString());
            if (inView.line() > 0) {
                context.with("line", inView.line()).with("end_line", inView.endLine());
            }
        }
        return context;
    }

    private Location location(Message open) {
        Path path = folder.forEditor(open.text("path"));
        return new Location(path, position(open, "line"), position(open, "column"), position(open, "end_line"));
    }

    private static int position(Message open, String name) {
        return (int) Math.min(open.number(name), Integer.MAX_VALUE);
    }

    static String describe(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause.getMessage() == null ? cause.toString() : cause.getMessage();
    }
}
