# frozen_string_literal: true

module Pf2c
  module Perf
    # Ruby offers its main script to no load hook, but tells when it has compiled it. If pf2c/perf is loaded before
    # that, by -r, the rewritten script runs from there, and the process ends before the original would start.
    module MainScript
      # Such a script has locals of its own, not TOPLEVEL_BINDING's, which ERB uses by default; and it has callers.
      NEEDS_TO_BE_MAIN = /TOPLEVEL_BINDING|\bERB\b|\bcaller(?:_locations)?\b/
      ONLY_CHECKS_OR_DUMPS = /\A(?:-[adlnpsvwW]*[cxy]|--dump|--yydebug)/

      class << self
        # The block runs the code, and never returns.
        def install(rewriter, &run)
          return if caller_locations.to_a.any? { |location| location.label == "<main>" && location.lineno.positive? }

          TracePoint.new(:script_compiled) do |event|
            path = event.instruction_sequence.path
            next unless path == $PROGRAM_NAME && caller_locations.to_a.all? { |location| location.lineno.zero? }

            event.disable
            code = compile(path, rewriter) unless event.eval_script
            TracePoint.allow_reentry { run.call(code) } if code
          end.enable
        end

        private

        def compile(path, rewriter)
          return if path == "-" || !File.file?(path)

          source = File.binread(path)
          return unless source.match?(/\bdef\b/)
          return rewriter.decline(path, :main_script) if source.match?(NEEDS_TO_BE_MAIN) || special_flags?(path, source)

          rewriter.compile(path, warn: false)
        rescue SystemCallError
          nil
        end

        # -n and -p define Kernel#gsub, and put a loop around the script.
        def special_flags?(path, source)
          flags = File.binread("/proc/self/cmdline").split("\0").take_while { |word| word != path.b }
          flags += source[/\A#!.*/].to_s.split
          Kernel.respond_to?(:gsub) || flags.any?(ONLY_CHECKS_OR_DUMPS)
        end
      end
    end
    private_constant :MainScript
  end
end
