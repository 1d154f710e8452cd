# frozen_string_literal: true

module Pf2c
  # What options ask for beside sampling. Each is loaded on demand, and stays for the life of the process.
  module Extras
    def self.install(options)
      signal = options.heap_signal
      HeapDump.on_signal(signal, options.heap_out) if signal
      return unless options.mark_requires

      require_relative "require_markers" unless Pf2c.const_defined?(:RequireMarkers) # a trap handler cannot require
      RequireMarkers.install
    end
  end
  private_constant :Extras
end
