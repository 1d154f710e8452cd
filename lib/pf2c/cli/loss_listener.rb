# frozen_string_literal: true

require "socket"

module Pf2c
  module CLI
    # Hears from the command's processes when they cannot save what they record. The other end is
    # ext/pf2c/engine/recording/loss_report.h.
    class LossListener
      Loss = Struct.new(:pid, :reason)
      MESSAGE_BYTES = 4096

      def initialize
        @name = "pf2c-#{Random.urandom(8).unpack1("H*")}"
        @secret = Random.urandom(12).unpack1("H*").to_s
        @losses = {}
      end

      def address = "#{@name}:#{@secret}"

      # Those that have not been taken back, the earliest first.
      def losses = @losses.values

      # Listens while the block runs. The socket has no file, so every user and every jail can reach it.
      def listen
        socket = Socket.new(:UNIX, :DGRAM)
        socket.bind(Socket.sockaddr_un("\0#{@name}"))
        hearing = Thread.new { hear(socket) }
        yield
      ensure
        # Through the same queue, so that all that came before is heard.
        hearing&.join if hearing && socket&.send(@secret, 0, socket.getsockname)
        socket&.close
      end

      private

      def hear(socket)
        until (message = socket.recv(MESSAGE_BYTES)) == @secret
          secret, key, pid, reason = message.to_s.split(" ", 4)
          note(key == "0" ? [pid, reason] : key, Loss.new(pid.to_i, reason.to_s)) if secret == @secret
        end
      end

      def note(key, loss) = loss.reason.empty? ? @losses.delete(key) : @losses[key] = loss
    end
  end
end
