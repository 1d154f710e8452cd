# frozen_string_literal: true

require_relative "../command"

module Pf2c
  module CLI
    class Push < Command
      # Tells an upload that the server cannot take from a server that can take nothing.
      class Failures
        MOST_REMEMBERED = 10_000

        def initialize
          @successes = 0
          @successes_at_failure = {}
        end

        def note_success = @successes += 1

        # Who is to blame that the upload at `place` has run out of retries. It is the :upload if it did so before, and
        # the server has taken another since. It is the :server if that has taken none since the last such failure.
        def judge(place)
          return :upload if (@successes_at_failure.delete(place) || @successes) < @successes

          is_in_a_row = @successes_at_last_failure == @successes
          @successes_at_failure[place] = @successes_at_last_failure = @successes
          @successes_at_failure.shift if @successes_at_failure.size > MOST_REMEMBERED
          is_in_a_row ? :server : :unknown
        end
      end
    end
  end
end
