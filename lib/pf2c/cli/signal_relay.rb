# frozen_string_literal: true

require_relative "signal_queue"
require_relative "signal_witness"

module Pf2c
  module CLI
    # Passes the signals that this process gets on to a child, once each. Ctrl-C, or a kill of the process group,
    # reaches the child by itself, and many servers take a second signal as an order to quit at once. A trap cannot tell
    # how a signal was sent, so an idle witness waits in the group: if it got a signal too, the child has had it.
    class SignalRelay
      SIGNALS = %w[INT TERM HUP QUIT USR1 USR2 ALRM].freeze
      # The kernel signals the members of a group one by one, and this process may be woken before the last.
      DELIVERY_S = 0.05

      # The names of the signals that have come.
      attr_reader :received

      # Yields to start the child, and gives its Process::Status.
      def self.run(&) = new.run(&)

      def initialize(more_signals = [])
        @names = SIGNALS | more_signals
        @of_group = []
        @received = []
      end

      def run
        SignalQueue.trapping(@names) do |signals|
          @witness = SignalWitness.new(@names)
          relay_until_exit(signals, yield)
        end
      ensure
        @witness&.close
      end

      private

      def relay_until_exit(signals, pid)
        waiter = Thread.new do
          Process.wait2(pid).last
        ensure
          signals.finish
        end
        while (signal = signals.pop)
          received << signal
          relay(signal, pid)
          # The kernel may have merged two signals for this process and not for the witness.
          @of_group.clear unless signals.any_within?(0)
        end
        waiter.value
      end

      def relay(signal, pid)
        Process.kill(signal, pid) unless sent_to_group?(signal) && Process.getpgid(pid) == Process.getpgrp
      rescue Errno::ESRCH, Errno::EPERM
        nil # it has just ended, or runs as another user
      end

      # Signals that come close together may be heard in another order than the witness had them.
      def sent_to_group?(signal)
        sleep DELIVERY_S
        place = @of_group.concat(@witness.take_signals).index(signal)
        @of_group.delete_at(place) if place
        !place.nil?
      end
    end
  end
end
