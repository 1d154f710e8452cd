# frozen_string_literal: true

require_relative "absence"
require_relative "address"
require_relative "channel"

module Pf2c
  module Attach
    # A connection to one process that listens. Each failure is an Error with one line for the user, and closes it.
    class Connection
      GREETING_S = 8
      # An answer may have to wait for symbols to be read from a slow disk.
      ANSWER_S = 30
      # A process whose program has closed the listener's descriptors takes a moment to make a new socket.
      MORE_TRIES = 10
      PAUSE_S = 0.05

      class << self
        def listening?(pid) = Address.new(Target.new(pid)).listening?

        def open(pid)
          connection = new(pid)
          return connection unless block_given?

          begin
            yield connection
          ensure
            connection.close
          end
        end
      end

      attr_reader :pid

      def initialize(pid)
        @pid = pid
        @has_ended = false
        greet(connect)
      rescue Gone
        raise unless @channel

        greet(connect)
      end

      # A profile file of what each thread is doing.
      def threads = ask(:threads, %i[chunks]).last

      # Gives the settings in force, which are not those asked for if `shared` is true.
      def start(options)
        derived = { records_wall: options.time_mode == :wall, is_portable: options.engine == :portable }
        values = Native::Listener.settings.keys.map { |name| derived.fetch(name) { options.public_send(name) } }
        numbers = values.map { { true => 1, false => 0 }.fetch(_1, _1) }.pack("G*")
        labels = options.labels.sort.flatten.map { "#{_1}\0".b }.join
        settings_in(ask(:start, %i[started], numbers + labels).last)
      end

      # The chunks since the last read. With `afresh`, the next ones can be read without these.
      def read(afresh: false) = chunks(afresh ? :read_afresh : :read)

      def finish = chunks(:finish)

      # Whether the process has sent its last chunks, as it exits or execs.
      def ended? = @has_ended

      def close = @channel&.close

      private

      def connect(tries = MORE_TRIES)
        target = Target.new(pid)
        target.check
        raise Error, stopped if target.stopped?

        address = Address.new(target)
        socket = address.connect
        return socket if socket
        raise Error, "process #{pid} does not answer: too many are calling it; try again" if address.crowded?
        raise Absence.new(target).error unless tries.positive? && (@channel || target.listener_thread?)

        sleep PAUSE_S
        connect(tries - 1)
      end

      def greet(socket)
        @channel = Channel.new(socket, pid)
        ask(nil, %i[welcome], seconds: GREETING_S)
      end

      def chunks(request)
        return "".b if ended?

        kind, bytes = ask(request, %i[chunks last_chunks])
        @has_ended = kind == :last_chunks
        bytes
      end

      # An answer that was left half read would be taken for the next, so an interrupt closes the connection too.
      def ask(request, expected, body = "", seconds: ANSWER_S)
        channel = @channel
        raise Gone, "the connection to process #{pid} is closed" if channel.nil? || channel.closed?

        reply = channel.ask(request, body, expected, seconds)
      rescue EOFError
        raise Gone, "process #{pid} has gone, or has hung up; see whether it still runs"
      rescue Channel::Silence
        raise Error, Target.new(pid).stopped? ? stopped : silent(seconds)
      ensure
        close unless reply
      end

      def stopped = "process #{pid} is stopped; let it go on with `kill -CONT #{pid}`, or leave its debugger"

      def silent(seconds) = "process #{pid} does not answer within #{seconds} s; see whether it is paused or swapping"

      def settings_in(body)
        types = Native::Listener.settings
        *numbers, shared = body.unpack("G#{types.size}C") #: Array[untyped]
        raise Error, "process #{pid} gave settings that pf2c cannot read" unless shared && numbers.all?(&:finite?)

        settings = types.zip(numbers).to_h do |(name, type), number|
          [name, { double: number, int64_t: number.to_i }.fetch(type, number == 1)]
        end
        settings.except(:records_wall, :is_portable)
                .merge(shared: shared == 1, time_mode: settings[:records_wall] ? :wall : :cpu,
                       engine: settings[:is_portable] ? :portable : :auto)
      end
    end
  end
end
