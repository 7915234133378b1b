package com.intellij.navigation;

import com.intellij.openapi.extensions.ExtensionPointName;
import com.intellij.openapi.project.Project;

/**
 * Checked against JetBrains/intellij-community:
 * platform/lang-api/src/com/intellij/navigation/ChooseByNameContributor.java at 051f2edb2cce
 */
public interface ChooseByNameContributor {
    ExtensionPointName<ChooseByNameContributor> CLASS_EP_NAME = null;

    ExtensionPointName<ChooseByNameContributor> SYMBOL_EP_NAME = null;

    NavigationItem[] getItemsByName(String name, String pattern, Project project, boolean withLibraries);
}
