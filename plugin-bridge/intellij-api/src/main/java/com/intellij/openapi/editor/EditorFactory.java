package com.intellij.openapi.editor;

import com.intellij.openapi.editor.event.EditorEventMulticaster;

/**
 * Checked against JetBrains/intellij-community:
 * platform/editor-ui-api/src/com/intellij/openapi/editor/EditorFactory.java at 05f94b11dabc
 */
public abstract class EditorFactory {
    public static native EditorFactory getInstance();

    public abstract EditorEventMulticaster getEventMulticaster();
}
