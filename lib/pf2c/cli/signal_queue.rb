# frozen_string_literal: true

module Pf2c
  module CLI
    # The signals that this process gets, in order, for the main thread to wait on. It is a pipe and not a
    # Thread::Queue, because CRuby loses the wake-up of a trap handler that runs just as Queue#pop goes to sleep.
    class SignalQueue
      # A signal that is ignored, as under nohup, stays so, for children too.
      def self.trapping(names)
        queue = new
        previous = names.to_h do |name|
          handler = Signal.trap(name) { |number| queue.push(number) }
          Signal.trap(name, handler) if "IGNORE".eql?(handler)
          [name, handler]
        end
        yield queue
      ensure
        previous&.each { |name, handler| Signal.trap(name, handler) }
        queue&.close
      end

      def initialize
        @reader, @writer = IO.pipe
      end

      def push(number) = @writer.write_nonblock(number.chr, exception: false)

      # No signal has the number 0.
      def finish = (push(0) unless @writer.closed?)

      # Whether a signal has come, or comes in time. It stays in the queue.
      def any_within?(seconds) = @reader.wait_readable(seconds) ? true : false

      # The name of the next signal, or nil after `finish`.
      def pop
        number = @reader.readbyte
        Signal.signame(number) unless number.zero?
      end

      # For IO.select.
      def to_io = @reader

      def close = [@reader, @writer].each(&:close)
    end
  end
end
