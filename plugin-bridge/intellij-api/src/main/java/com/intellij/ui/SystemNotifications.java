package com.intellij.ui;

/**
 * Checked against JetBrains/intellij-community:
 * platform/platform-impl/src/com/intellij/ui/SystemNotifications.java at e9a727b7c030
 */
public abstract class SystemNotifications {
    public static native SystemNotifications getInstance();

    public abstract void notify(String name, String title, String text);
}
