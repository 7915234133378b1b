package dev.countersign.host;

import java.util.List;
import java.util.Optional;

/** The frame around a panel. Calls come from the panel's threads, and each string is plain text. */
public interface Tab {
    /** The conversation's name, or the start of its first prompt, on one line. Empty if it has neither. */
    void title(String title);

    /** The cards that wait, oldest first, each on one short line. Called when they change. */
    void waiting(List<String> cards);

    /** Claude has done all that was asked, or has failed for this reason. A turn that the user stops is no news. */
    void turnEnded(Optional<String> failure);

    /** The page has stopped answering, or answers again. {@link Panel#replace} puts another in its place. */
    void pageAnswers(boolean answers);

    /** The user asks for another conversation on the same project. */
    void newConversation();

    /** The user asks for another conversation, which must {@link Panel#resume} this fork. */
    void fork(Fork fork);

    /** The panel has closed by itself, for this reason. */
    void ended(String reason);
}
