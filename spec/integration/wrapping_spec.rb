# frozen_string_literal: true

RSpec.describe "The methods that pf2c wraps", :any_jit, :programs, :rubygems, :tmpdir do
  # An alias that is made after a prepend recurses without pf2c too, so no order has one.
  [
    "load start",
    "alias call load start",
    "load alias call start alias",
    "load start call alias alias prepend",
    "load capture call start capture",
    "prepend call load start",
    "load alias prepend call start prepend",
    "load start capture call prepend"
  ].each do |order|
    it "do pf2c's work and each library's once, and keep their visibility: #{order}" do
      result = run(*ruby_command, "-w", "-I", File.join(Programs::ROOT, "lib"),
                   File.join(Programs::ROOT, "spec/fixtures/wrapping.rb"), *order.split)

      expect(result).to have_attributes(output: match(/\A1[67] methods\n\z/), errors: "", status: be_success)
    end
  end

  it "keep apart Kernel's two methods of one name, when one calls the other" do
    expect(answer_of(<<~RUBY)).to eq "IGNORE"
      Kernel.singleton_class.remove_method(:trap)
      def Kernel.trap(...) = super
      Pf2c.start
      Kernel.trap("USR1", "IGNORE")
      answer Kernel.trap("USR1", "DEFAULT")
    RUBY
  end

  it "are left alone in a frozen module" do
    expect(answer_of("Signal.freeze; Pf2c.start; answer Pf2c.running?")).to be true
  end

  describe "beside real libraries" do
    let(:child) { "def in_child = burn(60); Process.wait(fork { in_child })" }
    let(:start) { 'Pf2c.start(out: "profile.msgpack", interval_ms: 1)' }

    it "are wrapped again by the next recording, when RSpec has taken a stub away" do
      answer_of(<<~RUBY)
        require "rspec/mocks/standalone"
        allow(Process).to receive(:_fork).and_return(nil)
        Pf2c.profile { Process._fork }
        RSpec::Mocks.space.reset_all
        #{start}
        allow(Process).to receive(:_fork).and_call_original
        Process.wait(fork {})
        RSpec::Mocks.space.reset_all
        #{child}
        Pf2c.stop
      RUBY

      expect(stacks.ms("in_child")).to be > 30
    end

    %w[before after].each do |time|
      it "follow a fork with the fork hooks of three gems, which are loaded #{time}", :once do
        gems = "%w[active_support active_support/fork_tracker connection_pool redis_client].each { require _1 }"
        answer_of(<<~RUBY)
          #{time == "before" ? "#{gems}; #{start}" : "#{start}; #{gems}"}
          def in_callback = burn(60)
          ActiveSupport::ForkTracker.after_fork { in_callback }
          #{child}
          Pf2c.stop
        RUBY

        expect([stacks.ms("in_callback"), stacks.ms("in_child")]).to all(be > 30)
      end
    end
  end
end
