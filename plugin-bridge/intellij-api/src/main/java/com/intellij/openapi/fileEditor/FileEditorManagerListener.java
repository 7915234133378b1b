package com.intellij.openapi.fileEditor;

import com.intellij.util.messages.Topic;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-api/src/com/intellij/openapi/fileEditor/FileEditorManagerListener.java at 06130141cb3d
 */
public interface FileEditorManagerListener {
    Topic<FileEditorManagerListener> FILE_EDITOR_MANAGER = null;

    default void selectionChanged(FileEditorManagerEvent event) {}
}
