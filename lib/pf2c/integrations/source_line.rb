# frozen_string_literal: true

module Pf2c
  module SourceLine
    # Where a block or a method is written, as `path:line`.
    def self.of(code)
      path, line = code&.source_location
      path ? "#{path}:#{line}" : "unknown"
    end
  end
  private_constant :SourceLine
end
