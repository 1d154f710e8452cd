# frozen_string_literal: true

require_relative "process_hooks"

module Pf2c
  # Signals that the profiler shares with the program. Whenever the program traps one, its handler runs after ours.
  module SignalHooks
    # These handlers are not run after ours: the default action would mostly end the process.
    NO_HANDLER = ["", "DEFAULT", "SIG_DFL", "SYSTEM_DEFAULT", "IGNORE", "SIG_IGN"].freeze

    @listeners = {}
    @handlers = {}

    class << self
      # The block runs in a trap handler, in place of the one that listened before. What it raises is dropped.
      def listen(name, &listener)
        number = Signal.list.fetch(name)
        ProcessHooks.install
        @listeners[number] = listener
        @handlers[number] = Signal.trap(number) { deliver(number) } unless ProcessHooks.shares?(number)
        ProcessHooks.share(number)
      end

      # Does for the program what Signal.trap would.
      def replace(number, handler)
        previous = @handlers[number]
        @handlers[number] = handler.is_a?(Symbol) ? handler.to_s : handler
        previous
      end

      private

      # The listener's errors are dropped. Interrupts wait meanwhile, so that the program's own are not dropped too.
      def deliver(number)
        Thread.handle_interrupt(Object => :never) do
          @listeners[number]&.call
        rescue StandardError, NoMemoryError, SystemStackError
          nil
        end
        pass_on(@handlers[number], number)
      end

      def pass_on(handler, number)
        case handler
        when nil, *NO_HANDLER then nil
        when "EXIT" then exit
        when String then TOPLEVEL_BINDING.eval(handler)
        else handler.call(number)
        end
      end
    end
  end
  private_constant :SignalHooks
end
