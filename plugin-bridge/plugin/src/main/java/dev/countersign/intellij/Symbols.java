package dev.countersign.intellij;

import com.intellij.navigation.ChooseByNameContributor;
import com.intellij.navigation.ItemPresentation;
import com.intellij.navigation.NavigationItem;
import com.intellij.openapi.application.ReadAction;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.psi.PsiElement;
import com.intellij.psi.PsiFile;
import dev.countersign.host.Editor.Definition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Definitions, as Go to Class and Go to Symbol find them. */
final class Symbols {
    private Symbols() {}

    /** Blocks, also while the IDE indexes, so it must not run on the UI thread. */
    static List<Definition> named(Project project, List<String> names) {
        List<Definition> found = new ArrayList<>();
        for (String name : names) {
            found.addAll(ReadAction.nonBlocking(() -> named(project, name))
                    .inSmartMode(project).expireWith(Conversations.of(project)).executeSynchronously());
        }
        return found;
    }

    private static List<Definition> named(Project project, String name) {
        List<ChooseByNameContributor> contributors = new ArrayList<>(ChooseByNameContributor.CLASS_EP_NAME.getExtensionList());
        contributors.addAll(ChooseByNameContributor.SYMBOL_EP_NAME.getExtensionList());
        List<Definition> found = new ArrayList<>();
        for (ChooseByNameContributor contributor : contributors) {
            for (NavigationItem item : contributor.getItemsByName(name, name, project, false)) {
                definition(name, item).ifPresent(found::add);
            }
        }
        return found;
    }

    private static Optional<Definition> definition(String name, NavigationItem item) {
        if (!(item instanceof PsiElement declared)) {
            return Optional.empty();
        }
        PsiElement element = declared.getNavigationElement();
        PsiFile source = element.getContainingFile();
        VirtualFile file = source == null ? null : source.getVirtualFile();
        Document text = file == null ? null : FileDocumentManager.getInstance().getDocument(file);
        if (text == null) {
            return Optional.empty();
        }
        ItemPresentation shown = item.getPresentation();
        String container = shown == null ? null : shown.getLocationString();
        return Ide.path(file).map(path -> new Definition(name, path, Ide.lineAt(text, element.getTextOffset()), container));
    }
}
