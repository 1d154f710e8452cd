# frozen_string_literal: true

require_relative "../../bench/support/statistics"

RSpec.describe Bench::Statistics do
  let(:truth) { { a: 60, b: 40 } }

  it "counts misplaced time once, and lost or invented time in full" do
    errors = [{ a: 60, b: 40 }, { a: 50, b: 50 }, { a: 30, b: 20 }, { a: 120, b: 80 }, {}].map do |seen|
      [described_class.error(truth, seen), described_class.error_of_shares(truth, seen)]
    end

    expect(errors).to eq [[0, 0], [0.1, 0.1], [0.5, 0], [1, 0], [1, 1]]
  end

  it "gives an interval that holds the true median at least 95 times in 100" do
    random = Random.new(1)
    [6, 20, 100].each do |count|
      estimates = Array.new(1000) { described_class.estimate(Array.new(count) { (random.rand**3) - 0.125 }) }

      expect(estimates.count { (_1.low.._1.high).cover?(0) }).to be_between(945, 995)
    end
  end
end
