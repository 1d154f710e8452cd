# frozen_string_literal: true

require_relative "claim"
require_relative "cli"
require_relative "../recording/series"

module Pf2c
  module CLI
    # Holds the file or the directory that the command records into, and at the end puts that file in its place.
    # A subclass fills it, and gives the `losses`.
    class Recorder
      # What a rotating recording has in place of one file.
      attr_reader :series

      def initialize(options)
        @options = options
        case (destination = Destination.for_program(options))
        when Series then @series = destination
        else @claim = Claim.new(out || Destination::DEFAULT_OUT, destination)
        end
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      # The MessagePack file that grows.
      def path = @claim&.path || series&.shared_spool_path.to_s

      # The name that the user knows the result by.
      def name = @claim&.name || out || Destination::DEFAULT_DIRECTORY

      # The rest is for when the recording has ended.

      def recorded?
        @claim&.recover
        !File.size?(path).nil?
      rescue SystemCallError => e
        raise Error, Output.new(path).failure(e)
      end

      # Why the profile is not where it was asked for.
      def warnings = [@claim&.warning].compact

      # A sentence, if not all that was recorded has been saved.
      def loss
        pid, reason = losses.first
        return unless pid

        count = losses.map(&:first).uniq.size - 1
        "#{Output.printable(name)} is incomplete: samples of process #{pid}" \
          "#{" and #{count} more" if count.positive?} were lost: #{Output.printable(reason)}"
      end

      def still_recording? = @claim&.still_recording? || false

      def converted? = @claim&.destination&.converted? || false

      def convert(profile)
        @claim&.destination&.write(profile)
        File.unlink(path) unless still_recording?
      end

      # Leaves the directory as it was.
      def abandon = (@claim || series)&.abandon

      # Lets another recording have the name.
      def release = @claim&.release

      private

      # Pairs of a pid and a cause.
      def losses = raise(NotImplementedError)

      def out = String.try_convert(@options.out)
    end
  end
end
