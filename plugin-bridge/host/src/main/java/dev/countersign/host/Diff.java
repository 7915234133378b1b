package dev.countersign.host;

import java.nio.file.Path;

/** An edit card, as an editor's diff viewer sees it. Any thread may call it, and no call blocks. */
public interface Diff {
    Path path();

    /** Why the card asks, as plain text on one line. */
    String reason();

    String before();

    /** The editable side, as the user has it now. */
    String text();

    /** Reports the whole editable side after each change that the user makes. */
    void edit(String text);

    /** Allows the edit with {@link #text()}. Once the card has ended, this does nothing. */
    void accept();

    void refuse();

    /** The diff on screen. */
    interface View {
        /** Puts what the user typed on the card into the editable side. That is not reported back as an edit. */
        void setText(String text);

        void close();
    }
}
