package com.intellij.openapi.editor.event;

import com.intellij.openapi.Disposable;

/**
 * Checked against JetBrains/intellij-community:
 * platform/editor-ui-api/src/com/intellij/openapi/editor/event/EditorEventMulticaster.java at 184d937d5198
 */
public interface EditorEventMulticaster {
    void addSelectionListener(SelectionListener listener, Disposable parent);
}
