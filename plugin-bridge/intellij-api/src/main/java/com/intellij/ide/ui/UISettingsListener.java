package com.intellij.ide.ui;

import com.intellij.util.messages.Topic;

/**
 * Checked against JetBrains/intellij-community:
 * platform/editor-ui-api/api-dump.txt at 026915342927
 */
public interface UISettingsListener {
    Topic<UISettingsListener> TOPIC = null;

    void uiSettingsChanged(UISettings settings);
}
