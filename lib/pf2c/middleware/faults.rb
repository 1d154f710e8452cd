# frozen_string_literal: true

module Pf2c
  class Middleware
    # Keeps a fault of the profiler, or of a hook, from failing a request.
    module Faults
      # What every request runs rescues these itself, since a block for `contain` would cost more than its work.
      ERRORS = [StandardError, ScriptError].freeze

      @reported = {}

      class << self
        # The block's value, or nil.
        def contain(env)
          yield
        rescue *ERRORS => e
          report(env, e)
        end

        # Calls `work` exactly once: through the Proc that the block is given or, failing that, afterwards.
        # What it returns or raises is passed on.
        def around(env, work)
          outcome = [] #: Array[untyped]
          failure = nil #: Exception?
          attempt = proc do
            outcome << work.call
          rescue *ERRORS => e
            failure = e
          end
          contain(env) { yield attempt }
          Kernel.raise failure if failure

          outcome.empty? ? work.call : outcome.first
        end

        # Once for each class of error, and gives nil. The message of a hook's error may quote the request.
        def report(env, error)
          return if @reported.key?(error.class.name)

          @reported[error.class.name] = true
          cause = error.is_a?(Error) ? error.message : "#{error.class} at #{error.backtrace&.first}"
          env["rack.errors"]&.puts("pf2c: #{cause.dump[1..-2]}; the request went on")
          nil
        rescue StandardError
          nil # the stream of errors is closed
        end
      end
    end
    private_constant :Faults
  end
end
