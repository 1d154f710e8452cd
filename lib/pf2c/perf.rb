# frozen_string_literal: true

# Under `pf2c perf` the command's copy is loaded already, and the program's own may be another.
return if defined?(Pf2c::Perf.frame)

require_relative "boot/engine"
return unless Pf2c.supported?

require_relative "boot/linux_only"
unless Pf2c.const_get(:LinuxOnly).available?
  require_relative "perf/absent"
  return
end

require_relative "boot/wrapper"
require_relative "perf/highlights"
require_relative "perf/load_hook"
require_relative "perf/main_script"
require_relative "perf/patterns"
require_relative "perf/rewriter"
require_relative "perf/stats"

module Pf2c
  # Shows Ruby methods to Linux perf: each one that is loaded from now on runs in a machine frame named after it.
  # `frame(name) { }` is written in C, so that it adds no Ruby frame. See docs/reference/perf.md.
  module Perf
    class << self
      # Chooses the methods of the files that are loaded from now on. A keyword that is not given keeps its patterns.
      def configure(include: nil, exclude: nil)
        @rewriter.patterns = @rewriter.patterns.with(include:, exclude:)
        nil
      end

      # How many methods were wrapped, what was left alone and why, and the first failure, if any.
      def stats = @stats.to_h.merge(error: @refusal || Native::Trampolines.problem)

      private

      def start
        directory = ENV.fetch("PF2C_PERF_DIR", "").then { |name| File.expand_path(name) unless name.empty? }
        Native::Trampolines.follow_exec if directory # only then is perf known to be watching
        @stats = Stats.new(directory)
        @rewriter = Rewriter.new(Patterns.from_environment, @stats)
        @refusal = Native::Trampolines.start(self, directory || "/tmp")
        @refusal ? @stats.note_error(@refusal) : install_hooks
      end

      def install_hooks
        LoadHook.install(@rewriter)
        MainScript.install(@rewriter) { |code| __main(code) }
        Highlights.install(@rewriter)
        Wrapper.new(Process.singleton_class, :_fork, "",
                    "ORIGINAL().tap { |pid| Native::Trampolines.follow_fork if pid == 0 }").install
        # A finalizer runs after every at_exit block, and those may hold the real work.
        ObjectSpace.define_finalizer(@exit_anchor = Object.new, ->(_id) { exiting })
      end

      def exiting
        name, size = compiled_code
        Native::Trampolines.describe_jit(name, size) if name && size
        @stats.note_error(Native::Trampolines.problem)
      end

      def compiled_code
        if defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?
          ["[yjit]", RubyVM::YJIT.runtime_stats.to_h.fetch(:code_region_size, 0)]
        elsif defined?(RubyVM::ZJIT) && RubyVM::ZJIT.enabled?
          ["[zjit]", RubyVM::ZJIT.stats.fetch(:code_region_bytes, 0)]
        end
      end
    end

    start
  end
end
