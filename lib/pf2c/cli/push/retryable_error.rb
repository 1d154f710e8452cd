# frozen_string_literal: true

require_relative "../command"

module Pf2c
  module CLI
    class Push < Command
      # A failure that may pass, so the step is tried again.
      class RetryableError < Error
        # In seconds, if the server has said.
        attr_reader :retry_after

        def initialize(message, retry_after: nil)
          super(message)
          @retry_after = retry_after
        end
      end
    end
  end
end
