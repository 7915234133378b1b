package dev.countersign.host;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** The cards that wait, and their diffs in the editor. It belongs to the panel's thread. */
final class Cards {
    private static final int LABEL_LENGTH = 200;

    private final Editor editor;
    private final ProjectFolder folder;
    private final Executor thread;
    private final Consumer<Message> toCore;
    private final Consumer<Message> toPage;
    private final Map<String, Message> waiting = new LinkedHashMap<>();
    private final Map<String, OpenDiff> diffs = new HashMap<>();

    Cards(Editor editor, ProjectFolder folder, Executor thread, Consumer<Message> toCore, Consumer<Message> toPage) {
        this.editor = editor;
        this.folder = folder;
        this.thread = thread;
        this.toCore = toCore;
        this.toPage = toPage;
    }

    void opened(Message card) {
        waiting.put(card.text("id"), card);
        // A page that was reloaded gets the card again, and has lost what the user typed in the diff.
        OpenDiff diff = diffs.get(card.text("id"));
        if (diff != null) {
            diff.share();
        }
    }

    void closed(String id) {
        waiting.remove(id);
        closeDiff(id);
    }

    void closeAllBut(List<String> kept) {
        ids().stream().filter(id -> !kept.contains(id)).forEach(this::closed);
    }

    /** Takes what the user has typed on a card to its diff. */
    void drafted(Message draft) {
        OpenDiff diff = diffs.get(draft.text("card"));
        if (diff != null && !draft.is("echo")) {
            diff.replace(Objects.requireNonNullElse(draft.text("text"), diff.card.text("after")));
        }
    }

    List<String> ids() {
        return List.copyOf(waiting.keySet());
    }

    List<String> labels() {
        return waiting.values().stream().map(Cards::label).toList();
    }

    void showDiff(String id, String text) {
        Message card = waiting.get(id);
        if (card == null || card.text("after") == null || text == null) {
            return;
        }
        closeDiff(id);
        OpenDiff diff = new OpenDiff(card, text);
        diff.view = editor.showDiff(diff);
        diffs.put(id, diff);
    }

    private void closeDiff(String id) {
        OpenDiff diff = diffs.remove(id);
        if (diff != null) {
            diff.view.close();
        }
    }

    private static String label(Message card) {
        String tool = card.text("tool");
        return Label.line((tool.isEmpty() ? "" : tool + ": ") + card.text("reason"), LABEL_LENGTH);
    }

    private final class OpenDiff implements Diff {
        private final Message card;
        private final String id;
        private final AtomicBoolean unshared = new AtomicBoolean();
        private volatile String text;
        private View view;

        OpenDiff(Message card, String text) {
            this.card = card;
            this.id = card.text("id");
            this.text = text;
        }

        @Override
        public Path path() {
            return folder.forEditor(card.text("path"));
        }

        @Override
        public String reason() {
            return label(card);
        }

        @Override
        public String before() {
            return card.text("before") == null ? "" : card.text("before");
        }

        @Override
        public String text() {
            return text;
        }

        @Override
        public void edit(String edited) {
            text = edited;
            // Each key gives the whole text, so only the latest is sent on.
            if (!unshared.getAndSet(true)) {
                whileOpen(this::share);
            }
        }

        @Override
        public void accept() {
            String accepted = text;
            whileOpen(() -> answer("allow", accepted.equals(card.text("after")) ? null : accepted));
        }

        @Override
        public void refuse() {
            whileOpen(() -> answer("deny", null));
        }

        private void replace(String typed) {
            if (!typed.equals(text)) {
                text = typed;
                view.setText(typed);
            }
        }

        private void share() {
            unshared.set(false);
            toPage.accept(Message.of("diff_text").with("card", id).with("text", text));
        }

        /** The diff stays until the core ends the card, so an answer that it turns down loses no text. */
        private void answer(String decision, String version) {
            toCore.accept(Message.of("answer").with("card", id).with("decision", decision).with("text", version));
        }

        private void whileOpen(Runnable task) {
            thread.execute(() -> {
                if (diffs.get(id) == this) {
                    task.run();
                }
            });
        }
    }
}
