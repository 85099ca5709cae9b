// A Clang plugin that keeps clang-tidy to the project's own declarations.
//
// Many checks ask for a node's parent, for which Clang walks the whole translation unit. With
// MLIR's headers in it, that takes five times as long as parsing the file.

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

using namespace clang;

namespace {
struct ScopeLimiter : ASTConsumer {
  void HandleTranslationUnit(ASTContext &context) override {
    std::vector<Decl *> own;
    for (Decl *declaration : context.getTranslationUnitDecl()->noload_decls())
      if (SourceLocation loc = declaration->getLocation();
          loc.isValid() && !context.getSourceManager().isInSystemHeader(loc))
        own.push_back(declaration);
    context.setTraversalScope(own);
  }
};

struct LimitScope : PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
    return std::make_unique<ScopeLimiter>();
  }
  bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};
} // namespace

static const FrontendPluginRegistry::Add<LimitScope> registration("limit-scope", "");
