# frozen_string_literal: true

# Follows the calls that the signal handlers can make, through the compiled code, to where they leave pf2c.
RSpec.describe "the signal handlers", :once, :programs, :tmpdir do
  let(:handlers) { %w[pf2c_ticks_handle on_fault on_question on_tick on_toggle on_trial] }

  let(:safe_calls) do
    posix = %w[clock_gettime memcmp memcpy memmove memset pthread_sigmask raise sigaction sigaddset sigdelset
               sigemptyset sigismember siglongjmp getpid pthread_equal pthread_self]
    # POSIX does not list it, but glibc, musl, macOS and the BSDs only read the thread's own table.
    posix << "pthread_getspecific"
    # The first two only save registers and find errno; the third makes a bare system call.
    glibc = %w[__sigsetjmp __errno_location syscall]
    ruby = %w[rb_during_gc rb_postponed_job_trigger rb_profile_thread_frames]
    # The second only reads a table there; glibc's may allocate.
    musl = RUBY_PLATFORM.include?("musl") ? %w[sigsetjmp __tls_get_addr] : []
    posix + glibc + musl + ruby
  end

  # With a section for each function, the linker keeps only what the handlers can reach.
  it "call only what is safe there" do
    includes = [File.join(Programs::ROOT, "ext/pf2c"), *RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")]
    cruby = "cruby/{facts,fiber_layout,internals,stack_layout,stacks,vm}"
    attach = "attach/{dump_signal,toggle}"
    modules = "{core/base/*,engine/{{os,unwind,sampler,portable}/*,recording/ring,#{attach},#{cruby}}}"
    sources = Dir[File.join(Programs::ROOT, "ext/pf2c/#{modules}.c")]
    flags = %w[-O1 -c -w -fPIC -D_GNU_SOURCE -U_FORTIFY_SOURCE -DNDEBUG -fno-stack-protector -ffunction-sections
               -fdata-sections]
    steps = [["cc", *flags, *includes.map { "-I#{_1}" }, *sources],
             %w[objcopy --globalize-symbol=on_fault fault_guard.o], %w[objcopy --globalize-symbol=on_toggle toggle.o],
             %w[objcopy --globalize-symbol=on_question dump_signal.o],
             %w[objcopy --globalize-symbol=on_tick backend.o], %w[objcopy --globalize-symbol=on_trial choice.o],
             ["sh", "-c", 'for object in *.o; do objcopy -R ".init_array*" -R ".rela.init_array*" $object; done'],
             ["sh", "-c", "ld -r --gc-sections #{handlers.map { "-u #{_1}" }.join(" ")} *.o -o reachable"]]
    steps.each { |step| expect(run(*step)).to have_attributes(errors: "", status: be_success) }

    undefined = run("nm", "-u", "-j", "reachable").output.split
    called = undefined & run("objdump", "-r", "reachable").output.scan(/\w+/)
    expect(called).to include("rb_profile_thread_frames", "siglongjmp")
    expect(called - safe_calls - %w[_GLOBAL_OFFSET_TABLE_]).to be_empty
  end
end
