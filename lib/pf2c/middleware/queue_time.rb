# frozen_string_literal: true

module Pf2c
  class Middleware
    # How long a request waited between a proxy and the application. A client can send these headers too.
    module QueueTime
      # Of several, the first is the outermost proxy's. Whole seconds are too coarse to be of use.
      STAMP = /\A(?:t=)?(?:(?<seconds>\d{10}\.\d{1,9})|(?<digits>\d{13}|\d{16}|\d{19})(?:\.\d{1,9})?)(?:\z|[ ,;])/n
      LONGEST_NS = 600 * 1_000_000_000

      # In nanoseconds, or nil.
      def self.of(env)
        waited = since(env["HTTP_X_REQUEST_START"]) || since(env["HTTP_X_QUEUE_START"])
        return unless waited

        # A slow upload is the client's time.
        waited - (env["puma.request_body_wait"].to_f * 1e6).to_i
      end

      def self.since(header)
        stamp = STAMP.match(header.b) if header.is_a?(String)
        return unless stamp

        digits = stamp[:digits]
        sent = digits ? digits.ljust(19, "0").to_i : (stamp[:seconds].to_f * 1e9).to_i
        waited = Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond) - sent
        waited if waited.between?(1, LONGEST_NS)
      end
      private_class_method :since
    end
    private_constant :QueueTime
  end
end
