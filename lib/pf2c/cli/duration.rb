# frozen_string_literal: true

require_relative "cli"

module Pf2c
  module CLI
    # A length of time, as a flag takes it.
    module Duration
      TIME = /\A(\d+(?:\.\d+)?|\.\d+)(us|ms|s|m|h)?\z/
      MICROSECONDS = { "us" => 1, "ms" => 1000, "s" => 1_000_000, "m" => 60_000_000, "h" => 3_600_000_000 }.freeze

      class << self
        def microseconds(value, flag)
          match = TIME.match(value) or raise UsageError, "#{flag} takes a time such as 1.5s or 200ms, not \"#{value}\""

          ("0#{match[1]}".to_r * MICROSECONDS.fetch(match[2] || "s")).round
        end

        def positive_microseconds(value, flag)
          microseconds(value, flag).nonzero? or raise UsageError, "#{flag} takes a time above 0, not \"#{value}\""
        end
      end
    end
  end
end
