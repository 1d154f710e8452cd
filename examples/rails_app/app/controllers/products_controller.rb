# frozen_string_literal: true

class ProductsController < ActionController::Base
  def show
    @product = Product.find(params[:id])
    @dearest = Rails.cache.fetch("dearest") { Product.maximum(:cents) }
  end

  def search
    render plain: Stopwatch.measure(:query) { Product.count_matching(params[:word]) }
  end
end
