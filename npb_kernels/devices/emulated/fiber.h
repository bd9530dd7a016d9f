// Cooperative threads for the emulator: a stack each, and a way to switch between them.
#pragma once

#include <cstddef>

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(EMULATOR_UCONTEXT)

// swapcontext makes a system call at every switch, and is some fifty times slower than this.
extern "C" void emulator_switch(void** save, void* resume);
asm(R"(
  .pushsection .text
  .hidden emulator_switch
  .globl emulator_switch
emulator_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

namespace emulator {
struct Fiber {
  void* stack_pointer;

  // `function` must not return.
  void prepare(char* stack, std::size_t size, void (*function)()) {
    void** top = reinterpret_cast<void**>(stack + size);
    top[-1] = nullptr;  // its return address, which ends a debugger's backtrace
    top[-2] = reinterpret_cast<void*>(function);
    stack_pointer = top - 8;
  }
  void switch_to(Fiber& other) { emulator_switch(&stack_pointer, other.stack_pointer); }
};
}  // namespace emulator

#else

#include <ucontext.h>

namespace emulator {
struct Fiber {
  ucontext_t context;

  // `function` must not return.
  void prepare(char* stack, std::size_t size, void (*function)()) {
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = size;
    context.uc_link = nullptr;
    makecontext(&context, function, 0);
  }
  void switch_to(Fiber& other) { swapcontext(&context, &other.context); }
};
}  // namespace emulator

#endif
