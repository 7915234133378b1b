package com.intellij.notification;

/**
 * Checked against JetBrains/intellij-community:
 * platform/ide-core/src/com/intellij/notification/NotificationType.java at 1e51e91f3a31
 */
public enum NotificationType {
    INFORMATION,
    WARNING
}
