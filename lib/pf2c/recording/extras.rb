# frozen_string_literal: true

require_relative "../boot/late"
# Not left to Late, since any start in wall mode needs it.
require_relative "pools"

module Pf2c
  # What options ask for beside sampling. Each is loaded on demand, and stays for the life of the process.
  module Extras
    @heap_dumps = {}

    class << self
      # Only the first process checks where heap dumps go. A child is recorded even if it has nowhere to dump.
      def check(options) = (heap_dumps(options).check if options.heap_signal)

      def install(options)
        signal = options.heap_signal
        (@heap_dumps[options.heap_out] = heap_dumps(options)).listen(signal) if signal
        follow_pools if options.time_mode == :wall
        return unless options.mark_requires

        Late.require("recording/require_markers")
        RequireMarkers.install
      end

      # For those that run as a program starts, when no JIT has compiled anything that would be lost.
      def watch_pools = WhenLoaded.watch

      private

      def follow_pools
        jit = %i[YJIT ZJIT].any? { RubyVM.const_defined?(_1) && RubyVM.const_get(_1).enabled? }
        jit ? WhenLoaded.look : WhenLoaded.watch
      end

      # A later recording goes on with the same series, which knows its directory and the dump that is being written.
      def heap_dumps(options)
        Late.require("heap/heap_dump_series")
        @heap_dumps[options.heap_out] || HeapDumpSeries.new(options.heap_out)
      end
    end
  end
  private_constant :Extras
end
