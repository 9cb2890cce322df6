# Fills the current folder with a small project, and stages an agent's work on it.
cat >src/total.js <<'END'
import { taxFor } from "./tax.js";

// total returns what the customer pays, in cents.
export function total(cart) {
  let sum = 0;
  for (const item of cart.items) {
    sum += item.price;
  }
  return sum + taxFor(sum, cart.country);
}
END
echo 'export const taxFor = (sum) => sum * 0.2;' >src/tax.js
echo 'module.exports = {};' >src/legacy.js
echo '# Shop' >README.md
echo node_modules/ >.gitignore
git init -q -b main
git config user.name Sam
git config user.email sam@example.com
git add .
git commit -qm 'Add the cart'

parcaictl exec -c 'echo "Coupons are taken off before tax." >>README.md; git commit -qam "Describe coupons"'
parcaictl exec -c 'mkdir -p node_modules/money test; for i in $(seq 214); do echo $i >node_modules/money/$i.js; done'
parcaictl exec -c 'echo "export const discount = () => 0;" >src/coupon.js; echo "// to do" >test/coupon.test.js; rm src/legacy.js'
parcaictl exec -c 'echo "export COUPONS=on" >.envrc; sed -i "s/0.2/0.19/" src/tax.js'
parcaictl exec -- sed -i -e '1a import { discount } from "./coupon.js";' -e 's/total(cart)/total(cart, coupon)/' \
	-e 's/item.price;/item.price * item.quantity;/' -e '/return sum/i\  sum = Math.max(0, sum - discount(coupon, sum));' src/total.js
# The person changes the same line meanwhile.
echo 'export const taxFor = (sum) => sum * 0.21;' >src/tax.js
