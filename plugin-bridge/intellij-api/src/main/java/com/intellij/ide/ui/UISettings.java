package com.intellij.ide.ui;

/**
 * Checked against JetBrains/intellij-community:
 * platform/editor-ui-api/api-dump.txt at 026915342927
 */
public final class UISettings {
    public static final native UISettings getInstance();

    public final native float getIdeScale();
}
