# frozen_string_literal: true

require_relative "../errors"

# Stands in for the engine where there is none. What only describes the program's work does nothing; what would give a
# result raises.
module Pf2c
  autoload :Middleware, File.expand_path("../middleware", __dir__.to_s)

  module Unsupported
    class << self
      attr_accessor :message

      def refuse = raise(Error, message)
    end
  end

  module Native
    module Sampler
      def self.sampling? = false
    end

    module Labels
      def self.pairs(_labels) = nil
      def self.open(_labels) = nil
      def self.within(_block) = yield
      def self.amend(_block, _labels) = nil
      def self.close(_block) = nil
      def self.now = 0
      def self.span(_name, _started_ns, _data, _ended_ns = nil) = nil
      def self.span_with_stack(_name, _started_ns, _data, _ended_ns = nil) = nil
      def self.repeatable_span(_marker, _seconds) = nil
      def self.digest(_payload, _keys, _context) = nil
      def self.are_kept? = false
      def self.marker(_name, _data) = nil
      def self.open_span(_name, _data, _block) = nil
      def self.open_service_span(_name, _data, _block) = nil
      def self.rename_span(_span, _name) = nil
      def self.close_span(_span, _name, _data, _block) = nil
      def self.drop_span(_span) = nil
      def self.queue_before(_span, _nanoseconds, _block) = nil
    end
  end
  private_constant :Native, :Unsupported

  class Profile
    def self.load(*) = Unsupported.refuse
  end

  module Perf
    def self.frame(_name) = yield
    def self.configure(**) = nil
    def self.stats = { error: Unsupported.message }
  end

  class << self
    def label(**) = yield
    def add_label(**) = nil
    def mark(_name, **) = (yield if block_given?)
    def running? = false

    def start(**) = Unsupported.refuse
    def stop = Unsupported.refuse
    def snapshot = Unsupported.refuse
    def profile(**) = Unsupported.refuse
    def trace = Unsupported.refuse
    def dump_heap(_path) = Unsupported.refuse
  end
end
