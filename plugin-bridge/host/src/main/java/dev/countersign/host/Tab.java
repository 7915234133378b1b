package dev.countersign.host;

import java.util.List;

/** The frame around a panel. Calls come from the panel's threads, and each string is plain text. */
public interface Tab {
    /** The start of the conversation's first prompt, on one line. */
    void title(String title);

    /** The cards that wait, oldest first, each on one short line. Called when they change. */
    void waiting(List<String> cards);

    /** The page has stopped answering, or answers again. {@link Panel#replace} puts another in its place. */
    void pageAnswers(boolean answers);

    /** The user asks for another conversation on the same project. */
    void newConversation();

    /** The user asks for another conversation, which must {@link Panel#resume} this fork. */
    void fork(Fork fork);

    /** The panel has closed by itself, for this reason. */
    void ended(String reason);
}
