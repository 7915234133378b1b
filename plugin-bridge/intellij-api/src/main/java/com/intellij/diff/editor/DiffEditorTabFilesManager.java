package com.intellij.diff.editor;

import com.intellij.openapi.fileEditor.FileEditor;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;

/**
 * Checked against JetBrains/intellij-community:
 * platform/diff-impl/src/com/intellij/diff/editor/DiffEditorTabFilesManager.kt at 78e622dc27c2
 */
public interface DiffEditorTabFilesManager {
    static DiffEditorTabFilesManager getInstance(Project project) {
        return null;
    }

    FileEditor[] showDiffFile(VirtualFile file, boolean focus);
}
