// Makes the obfuscator a pass of clang's. It is the only C++ here, since LLVM's C++ headers are slow to compile.
#include "obfuscator.h"

#include <llvm/IR/Instructions.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

static cl::opt<std::string> settings("obfuscate", cl::desc("The transforms to apply, and their seed"));

LLVMBasicBlockRef split_before(LLVMValueRef instruction) {
    auto *first = unwrap<Instruction>(instruction);
    return wrap(first->getParent()->splitBasicBlock(first));
}

void demote_to_stack(LLVMValueRef value, bool volatile_loads) {
    if (auto *phi = dyn_cast<PHINode>(unwrap(value)))
        DemotePHIToStack(phi);
    else
        DemoteRegToStack(*unwrap<Instruction>(value), volatile_loads);
}

struct Obfuscate : PassInfoMixin<Obfuscate> {
    bool after_optimiser;

    static bool isRequired() { return true; }
    PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        obfuscate_module(wrap(&module), settings.c_str(), after_optimiser);
        return PreservedAnalyses::none();
    }
};

static void add_passes(PassBuilder &builder) {
    builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(Obfuscate{{}, false});
    });
    builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(Obfuscate{{}, true});
    });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "obfuscator", "1", add_passes};
}
