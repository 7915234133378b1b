package dev.countersign.intellij;

import com.intellij.notification.Notification;
import com.intellij.notification.NotificationAction;
import com.intellij.notification.NotificationType;
import com.intellij.openapi.project.Project;
import com.intellij.ui.SystemNotifications;
import dev.countersign.host.Attention.Notice;
import dev.countersign.host.Label;
import java.util.Optional;

/** One tab's notification, of which there is at most one. */
final class Notices {
    private final Project project;
    private final Runnable reveal;
    private Notification standing;

    Notices(Project project, Runnable reveal) {
        this.project = project;
        this.reveal = reveal;
    }

    void show(Optional<Notice> next) {
        if (standing != null) {
            standing.expire();
            standing = null;
        }
        next.ifPresent(notice -> {
            NotificationType type = notice.isFailure() ? NotificationType.WARNING : NotificationType.INFORMATION;
            standing = new Notification("Countersign", notice.title(), Label.html(notice.text()), type);
            standing.addAction(NotificationAction.createSimpleExpiring("Show", reveal)).notify(project);
            // The IDE passes this on only while it is in the background. A locked screen may show it, so it has no details.
            SystemNotifications.getInstance().notify("Countersign", "Countersign", notice.title());
        });
    }
}
