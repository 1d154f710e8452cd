# frozen_string_literal: true

require_relative "late"

module Pf2c
  # What options ask for beside sampling. Each is loaded on demand, and stays for the life of the process.
  module Extras
    def self.install(options)
      signal = options.heap_signal
      Late.require("heap_dump") if signal
      HeapDump.on_signal(signal, options.heap_out) if signal
      return unless options.mark_requires

      Late.require("require_markers")
      RequireMarkers.install
    end
  end
  private_constant :Extras
end
