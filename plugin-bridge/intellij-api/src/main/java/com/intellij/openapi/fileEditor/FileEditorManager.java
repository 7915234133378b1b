package com.intellij.openapi.fileEditor;

import com.intellij.openapi.editor.Editor;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;

/**
 * Checked against JetBrains/intellij-community:
 * platform/analysis-api/src/com/intellij/openapi/fileEditor/FileEditorManager.java at 4068f1bfebc5
 */
public abstract class FileEditorManager {
    public static native FileEditorManager getInstance(Project project);

    public abstract Editor openTextEditor(OpenFileDescriptor descriptor, boolean focus);

    public abstract void closeFile(VirtualFile file);

    public abstract Editor getSelectedTextEditor();

    public abstract VirtualFile[] getSelectedFiles();

    public abstract FileEditor[] getAllEditors(VirtualFile file);
}
